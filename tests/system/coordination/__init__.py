"""Watches, history, locks, safe retries, access control, and the scripts built on them."""
