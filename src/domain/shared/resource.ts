/** What every resource has. */
export interface Resource<Status extends string = string> {
  id: string;
  status: Status;
  workflow_id: string;
  created_at: string;
}

/** A row of a list. */
export interface Summary<Status extends string = string> extends Resource<Status> {
  session_id: string | null;
  /** One line that says what this is about. */
  text: string;
}
