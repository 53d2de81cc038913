import unittest

from metric import score

ROW = {"input": "Name the two colours.", "target": "red, green"}


class TestScore(unittest.TestCase):
    def test_order_and_case_do_not_matter(self):
        self.assertEqual(score(ROW, "Green red"), 1.0)

    def test_a_partial_answer_is_told_what_it_lacks(self):
        feedback = "Missing: ['green']. Not wanted: []."
        self.assertEqual(score(ROW, "red"), {"score": 0.5, "feedback": feedback})
