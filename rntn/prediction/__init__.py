"""From text to a sentiment tree, and the ways to show one."""
