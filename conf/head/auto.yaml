# The head that the task asks for.
name: auto
