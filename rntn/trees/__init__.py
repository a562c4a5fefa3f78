"""Trees as flat arrays, their PTB text, and their batches."""
