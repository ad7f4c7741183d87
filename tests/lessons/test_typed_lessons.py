from trajectories import api


def test_a_lesson_in_a_prompts_words_is_shared_only_once_accepted(repo):
    session = repo.session()
    session.prompt("From now on, always run the quokka checks before pushing.")
    session.stop()
    (lesson,) = api.list_lessons(repo.project())

    def vault():
        said = repo.run("export", "--format", "vault", "-o", "vault").stderr
        return said, "".join(page.read_text() for page in repo.root.glob("vault/**/*.md"))

    said, pages = vault()
    assert "quokka" in said and "quokka" not in pages
    repo.run("review", "--accept", lesson.id)
    assert "quokka" in vault()[1]
    assert "quokka" in repo.run("export", "--format", "capsule").stdout
