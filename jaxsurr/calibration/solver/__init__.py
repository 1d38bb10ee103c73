"""Optimising the cells of maps: numbers only, with no names, units or files.

The unknowns are z (cells, maps), with each map scaled so that its input's data span [0, 1]. Every
term of the problem looks at a few neighbouring cells, except the means over a cycle. So each Newton
system is a band matrix and a few dense rows, and the work grows linearly with the operating points.
"""
