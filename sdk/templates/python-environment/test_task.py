import unittest

from rase_sdk import Source
from rase_sdk.environment import Call
from task import MyTask


class Scoring(unittest.TestCase):
    def test_the_oracle_succeeds_and_the_note_as_it_stands_does_not(self):
        task = MyTask()
        for seed in range(100):
            safe = task.prompt(Source(seed)).key
            self.assertTrue(task.play(safe, task.oracle(safe)).success)
            self.assertFalse(task.play(safe, [Call("enter", code=safe.code[::-1])]).success)
