Import:
