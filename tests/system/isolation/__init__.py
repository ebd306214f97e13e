"""No client can stall, exhaust or see past another."""
