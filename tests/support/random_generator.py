"""A seeded source of choices."""

import random
from collections.abc import Callable, Sequence


class RandomGenerator(random.Random):
    def draw_boolean(self, probability: float) -> bool:
        return self.random() < probability

    def choose_one[T](self, *options: T) -> T:
        return self.choice(options)

    def sample_subset[T](self, options: Sequence[T], most: int = 2) -> list[T]:
        """At least one, without repeats."""
        return self.sample(options, self.randint(1, min(most, len(options))))

    def generate_list[T](self, make: Callable[[], T], most: int = 2) -> list[T]:
        return [make() for _ in range(self.randint(1, most))]

    def draw_optional[T](self, probability: float, make: Callable[[], T]) -> T | None:
        return make() if self.draw_boolean(probability) else None
