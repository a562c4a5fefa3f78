# @package _global_
# Each composer keeps the settings that were tuned for it.
recipe: tuned
