"""Readers that put people, clothes and poses on the mannequin."""
