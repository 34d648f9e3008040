"""The code of a worker process. It imports little, because every page makes a fork slower."""
