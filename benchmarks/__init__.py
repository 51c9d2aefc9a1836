"""Workloads, peers and races. Not part of the installed package."""
