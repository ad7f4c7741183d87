"""A turn of work, and a view of which trajectory it went to."""

from trajectories import api


def work(session, request, name):
    session.prompt(request)
    session.write(name, request)
    session.stop()
    return session


def files_by_title(repo):
    project = repo.project()
    return {
        each.title: api.story(project, each.id).files for each in api.list_trajectories(project)
    }


def states_by_files(repo):
    """Each trajectory's state, under the names of the files that it changed."""
    project = repo.project()
    found = [
        (" ".join(api.story(project, each.id).files), each.state)
        for each in api.list_trajectories(project)
    ]
    assert len(dict(found)) == len(found), found
    return dict(found)


def commits_by_request(repo):
    """The subjects of each trajectory's commits, by its first prompt."""
    project = repo.project()
    told = [api.story(project, each.id) for each in api.list_trajectories(project)]
    return {
        next(event.content for event in story.events if event.type == "prompt"): [
            commit.subject for commit in story.commits
        ]
        for story in told
    }
