"""The fault harness: clients run against three gateways under faults, and a checker judges them."""
