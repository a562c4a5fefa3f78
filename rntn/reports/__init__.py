"""From a folder of runs to tables with error bars, tests and plots."""
