"""Word vectors: training, retrofitting and files."""
