"""Block-diffusion models, which fill several tokens in one forward pass."""
