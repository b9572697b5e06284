from sortofclevr.harness import Method


class FirstWord(Method):
    """Guesses from the question's first word, without looking."""

    count: int = 3

    def answer(self, batch):
        guesses = {"Is": "yes", "What": "square", "Which": "square"}
        return [guesses.get(text.split()[0], str(self.count)) for text in batch.questions]
