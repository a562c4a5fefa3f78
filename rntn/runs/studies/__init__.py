"""What the studies in `experiments/` are written with, and the page that they end in."""
