/**
 * What every resource has.
 *
 * @example
 * const describe = ({ id, status }: Resource) => `${id} is ${status}`;
 */
export interface Resource<Status extends string = string> {
  id: string;
  status: Status;
  workflow_id: string;
  created_at: string;
}

/**
 * A row of a list.
 *
 * @example
 * const lineOf = ({ text, status }: Summary) => `${text} (${status})`;
 */
export interface Summary<Status extends string = string> extends Resource<Status> {
  session_id: string | null;
  /** One line that says what this is about. */
  text: string;
}
