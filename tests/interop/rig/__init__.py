"""Headgate's real binary, and the peers on either side of it."""
