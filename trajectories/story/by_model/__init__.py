"""A model's title, outcome and decisions for a finished chapter.

`prompt` says what the model is asked, and `checking` keeps the claims that the record bears out.
`answers` is how those are logged. `decisions` and `page` put them in place of quoted words.
"""
