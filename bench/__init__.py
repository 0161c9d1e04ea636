"""Measures the speed targets of docs/performance.md against their peers."""
