"""What joins the layers below: opening and refreshing a project, and answering a hook."""
