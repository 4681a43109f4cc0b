from metashard.paths import WORKFLOW

__all__ = ["WORKFLOW"]
