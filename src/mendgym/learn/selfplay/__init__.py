"""The parts that let the one training loop train a breaker and a repairer in turns."""
