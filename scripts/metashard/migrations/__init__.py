"""Brings what earlier releases stored to the present formats, in memory. The stored files never change.

A format that has only gained fields needs no step: they have defaults where they are defined.
"""
