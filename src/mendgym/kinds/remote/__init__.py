"""Tasks that a server plays: mendgym's own, or any OpenEnv server with text actions."""
