"""What the rules run: `python -m metashard.jobs MODULE.FUNCTION --ARGUMENT VALUE ...`.

A job gets paths and parameters, and knows no plan. Where it takes several samples, its lists of files run beside them.
"""
