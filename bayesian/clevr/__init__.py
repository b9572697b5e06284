"""Scenes from images of CLEVR, whose objects vary in number and stand anywhere."""
