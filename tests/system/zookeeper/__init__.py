"""The tests of ZooKeeper's client protocol."""
