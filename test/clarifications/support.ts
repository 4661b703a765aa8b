import { unique } from '../support/unique';

export const SIZE = { prompt: 'Which size?', options: ['Small', 'Large'] };
export const pick = (label, by = 'cus_1') => ({ answers: [{ question_id: 'q1', selected_options: [label] }], by });
export const question = (extra = {}) => ({ session_id: unique(), questions: [SIZE], ...extra });

/** Creates a clarification, and gives it with its path. */
export async function ask({ api }, extra = {}) {
  const { status, body } = await api.post('/v1/clarifications', question(extra));
  expect(status).toBe(201);
  return { ...body, path: `/v1/clarifications/${body.id}` };
}
