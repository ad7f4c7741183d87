-- Made by the first sync. Records are stored as they came: every client checks what it reads.

CREATE TABLE trajectory.project (
    name text COLLATE "C" PRIMARY KEY,
    -- What clones find it by: the first commit, and the host and path of the remote.
    root text NOT NULL,
    remote text NOT NULL,
    -- The last position given out, and the mark of the push that took it.
    head bigint NOT NULL DEFAULT 0,
    mark text NOT NULL DEFAULT ''
);

-- A client that has seen a mark which is not here knows that the server has lost records.
CREATE TABLE trajectory.mark (
    project text COLLATE "C" REFERENCES trajectory.project ON DELETE CASCADE,
    mark text COLLATE "C",
    PRIMARY KEY (project, mark)
);

CREATE TABLE trajectory.record (
    project text COLLATE "C" REFERENCES trajectory.project ON DELETE CASCADE,
    position bigint,
    id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    key text NOT NULL,
    ts bigint NOT NULL,
    audience text NOT NULL,
    rank integer NOT NULL,
    trajectory text NOT NULL,
    session text NOT NULL,
    parents text NOT NULL,
    body text NOT NULL,
    excerpt text,
    origin text COLLATE "C" NOT NULL,
    clock bigint NOT NULL,
    PRIMARY KEY (project, position),
    -- Two machines can write one record. Both stamps stay, and every client keeps the lower.
    UNIQUE (id, clock, origin, project)
);

CREATE TABLE trajectory.forgotten (
    project text COLLATE "C" REFERENCES trajectory.project ON DELETE CASCADE,
    id text,
    PRIMARY KEY (project, id)
);

-- Adds records, each an array of its fields, and deletes what `buried` names.
--
-- Positions are given out under the project's row lock, which is held until the commit. So
-- however transactions overlap, a reader never sees a position before all lower ones. The whole
-- push is one statement, so a client that stalls or goes away cannot be holding that lock.
--
-- It returns no row and adds nothing if the server lacks the mark `seen`, or if the key `guard`
-- has changed after the position `since`.
CREATE FUNCTION trajectory.push(
    target text, records jsonb, buried text[], seen text, guard text, since bigint
)
RETURNS TABLE (head_before bigint, head_after bigint, new_mark text, added bigint)
LANGUAGE plpgsql SET lock_timeout = '60s' SET jit = off AS $$
BEGIN
    SELECT head INTO STRICT head_before FROM trajectory.project WHERE name = target FOR UPDATE;
    PERFORM FROM trajectory.mark WHERE project = target AND mark = seen;
    IF seen <> '' AND NOT FOUND THEN
        RETURN;
    END IF;
    IF guard <> '' THEN
        PERFORM FROM trajectory.record WHERE project = target AND position > since
            AND (key = guard OR kind = 'tombstone');
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    INSERT INTO trajectory.forgotten SELECT target, id FROM unnest(buried) id WHERE id <> ''
        ON CONFLICT DO NOTHING;
    IF FOUND THEN
        DELETE FROM trajectory.record WHERE project = target AND position IN (
            SELECT position FROM trajectory.record,
                unnest(ARRAY[key, trajectory, session] || string_to_array(parents, ' ')) named
            WHERE project = target AND kind <> 'tombstone' AND named IN (SELECT unnest(buried))
        );
    END IF;

    INSERT INTO trajectory.record
        SELECT target, head_before + n, r->>0, r->>1, r->>2, (r->>3)::bigint, r->>4,
            (r->>5)::integer, r->>6, r->>7, r->>8, r->>9, r->>10, r->>11, (r->>12)::bigint
        FROM jsonb_array_elements(records) WITH ORDINALITY AS given(r, n)
        WHERE r->>1 = 'tombstone' OR NOT EXISTS (
            SELECT FROM unnest(ARRAY[r->>2, r->>6, r->>7] || string_to_array(r->>8, ' ')) named,
                -- The limit makes it one look into the index for each name.
                LATERAL (SELECT FROM trajectory.forgotten
                         WHERE project = target AND id = named LIMIT 1) gone
        )
        ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;

    head_after := head_before + jsonb_array_length(records);
    new_mark := gen_random_uuid();
    INSERT INTO trajectory.mark VALUES (target, new_mark);
    UPDATE trajectory.project SET head = head_after, mark = new_mark WHERE name = target;
    RETURN NEXT;
END
$$;
