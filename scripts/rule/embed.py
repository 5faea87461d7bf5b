"""Embed the images and class names from which the rule learns, and on which it is measured. It can be resumed.

python scripts/rule/embed.py data/ work/
"""
