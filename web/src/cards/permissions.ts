import { isWaitingFor } from '../../../src/domain/approvals/audience';
import type { Action, Clarification, Me } from '../api/types';

/** Whether a response from this caller could count. The API decides; this only hides buttons that cannot work. */
export function mayRespond(resource: Action | Clarification, { subject, names }: Me): boolean {
  // An operator can act for anybody.
  if (subject === null) return true;
  // With no stages, an `authorizeConfirmation` hook alone decides, and only it knows whom it allows.
  if ('approval' in resource && !resource.approval && resource.custom_authorization) return true;
  return isWaitingFor(resource, subject, names ?? [`user:${subject}`]);
}
