"""Repositories broken by a dependency upgrade, and an agent that repairs them with tools."""
