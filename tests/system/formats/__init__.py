"""Trees that earlier releases stored, which every later one must open whole."""
