"""What turns a batch's words into the vectors at its leaves."""
