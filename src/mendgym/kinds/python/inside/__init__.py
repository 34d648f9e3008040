"""The jobs that run in sandbox cells. They import little: every page makes a fork slower."""
