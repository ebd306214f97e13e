"""The REST API: its conventions, nodes, sessions, limits and operating routes."""
