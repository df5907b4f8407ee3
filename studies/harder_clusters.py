"""Clusters with curves, products, and sites that differ in more than their levels."""

from studies.clusters import HARDER_DESIGNS, coefficients


def run():
    for seed, design in enumerate(HARDER_DESIGNS, 20):
        yield from coefficients(300, design, seed, peers=False)
