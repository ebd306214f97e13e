"""PostgreSQL as sites run it: standbys, poolers, several hosts, and its own words."""
