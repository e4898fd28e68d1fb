#!/usr/bin/env python3
"""Fits a line to noisy points by gradient descent, and prints the loss that is left."""
import argparse
import random


def train(rate: float, seed: int) -> float:
    dice = random.Random(seed)
    points = [(x / 50, 3 * x / 50 + 1 + dice.gauss(0, 0.1)) for x in range(-50, 50)]
    slope = offset = 0.0
    for _ in range(200):
        errors = [(x, slope * x + offset - y) for x, y in points]
        slope -= rate * sum(x * error for x, error in errors) / len(points)
        offset -= rate * sum(error for _, error in errors) / len(points)
    return sum((slope * x + offset - y) ** 2 for x, y in points) / len(points)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--seed", type=int, required=True)
    arguments = parser.parse_args()
    print(f"{train(arguments.lr, arguments.seed):.6f}")
