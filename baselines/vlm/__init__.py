"""Pretrained vision-language models from Hugging Face."""
