import { PHRASES, type Phrases } from '../../connectors/shared/phrases';
import { describeSchema, type ValueSchema } from '../../domain/clarifications/values';

const ENGLISH = {
  from: 'From',
  customer: 'Customer',
  sent: 'Sent',
  deadline: 'Decide by',
  left: (time: string): string => `${time} left`,
  timeIsUp: 'Time is up',
  arguments: 'What will be run',
  theCustomer: 'The customer',
  anyOf: (names: string[]): string => names.join(' or '),
  votes: (cast: number, needed: number): string => `${cast} of ${needed} confirmed`,
  reason: 'Reason (optional)',
  reasonGiven: (reason: string): string => `Reason: ${reason}`,
  declineIsFinal: 'This ends the request, and cannot be undone.',
  reallyDecline: 'Yes, decline',
  chooseAny: 'Choose all that apply.',
  zone: 'Time zone',
  wanted: (schema: ValueSchema): string => `Enter ${describeSchema(schema)}.`,
  wantedMoment: 'Enter a date and a time, and choose their time zone.',
  unanswered: 'This needs an answer.',
  doesNotFit: 'Nothing was sent. Please correct the answer that is marked.',
};

const CHINESE: typeof ENGLISH = {
  from: '来自',
  customer: '客户',
  sent: '发出时间',
  deadline: '截止时间',
  left: (time) => `剩余 ${time}`,
  timeIsUp: '已到期',
  arguments: '将要执行的内容',
  theCustomer: '客户',
  anyOf: (names) => names.join(' 或 '),
  votes: (cast, needed) => `已确认 ${cast}/${needed}`,
  reason: '原因（选填）',
  reasonGiven: (reason) => `原因：${reason}`,
  declineIsFinal: '此请求将就此结束，且无法撤销。',
  reallyDecline: '确定拒绝',
  chooseAny: '可多选。',
  zone: '时区',
  wanted: PHRASES.zh.replyWithValue,
  wantedMoment: '请填写日期和时间，并选择时区。',
  unanswered: '请回答此问题。',
  doesNotFit: '尚未提交。请修改标出的答案。',
};

/** A card's phrases, and those that only a link's page has. */
export type Words = Phrases & { page: typeof ENGLISH };

export const WORDS = { en: { ...PHRASES.en, page: ENGLISH }, zh: { ...PHRASES.zh, page: CHINESE } };
