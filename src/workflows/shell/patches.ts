import { patched } from '@temporalio/workflow';
import { RELEASES, type Release, type StartOptions } from '../../domain/shared/record';

/*
 * A flow has one patch for all that a release changed in it. A patch's marker costs two events and a write to Temporal's
 * index, so a run does without it where its start event says that this release, or a later one, began it.
 */

let since: Release | undefined;

export function noteRelease(start: Pick<StartOptions, 'since'> | undefined): void {
  since = start?.since;
}

export function startedSince(release: Release): boolean {
  return since !== undefined && RELEASES.indexOf(since) >= RELEASES.indexOf(release);
}

/** False only while replaying what a release before this one did. */
export function hasPatch(flow: string, release: Release): boolean {
  return startedSince(release) || patched(`parley-${flow}-${release}`);
}
