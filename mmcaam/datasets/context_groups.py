"""How often training shows a class in a context."""

FREQUENT, RARE, UNSEEN = CONTEXT_GROUPS = ('frequent', 'rare', 'unseen')
