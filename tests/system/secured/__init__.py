"""TLS, client certificates and SASL, with real clients and a real KDC."""
