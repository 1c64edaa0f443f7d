"""Abuse of a gateway on loopback: a long soak, a flood, and input past each limit."""
