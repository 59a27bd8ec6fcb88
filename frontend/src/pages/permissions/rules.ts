import type { api, policy } from '../../lib/api';
import { qualified } from './tree';

/** A line of the rule table: a rule, a shield, or the heading of a type. */
export interface RuleLine {
  key: string;
  id: number;
  effect: string;
  target: string;
  role: string;
  heading?: string;
  rule?: api.Rule;
  shield?: policy.Shield;
}

/** Groups rules by object type, with the shields last, and keeps those that match the search. */
export function ruleLines({ rules, shields }: api.RuleList, kinds: api.KindActions[], search: string): RuleLine[] {
  const wanted = search.trim().toLowerCase();
  const matches = ({ effect, target, role, rule }: RuleLine) =>
    [effect, target, role, rule?.label, rule?.actions].join(' ').toLowerCase().includes(wanted);
  const group = (heading: string, lines: RuleLine[]): RuleLine[] => {
    const kept = (wanted ? lines.filter(matches) : lines).sort((a, b) =>
      a.target < b.target ? -1 : a.target > b.target ? 1 : 0,
    );
    return kept.length > 0 ? [{ key: heading, heading, id: 0, effect: '', target: '', role: '' }, ...kept] : [];
  };
  const ofRule = (rule: api.Rule): RuleLine => ({
    key: `${rule.id}`,
    id: rule.id,
    effect: rule.effect,
    target: qualified(rule),
    role: rule.role,
    rule,
  });
  const ofShield = (shield: policy.Shield): RuleLine => {
    const target = [shield.schema, shield.table, shield.column].filter(Boolean).join('.');
    return { key: `${shield.id}`, id: shield.id, effect: shield.treatment, target, role: shield.role ?? '', shield };
  };
  return [
    ...kinds.flatMap(({ type }) => group(type, rules.filter((rule) => rule.type === type).map(ofRule))),
    ...group('shield', shields.map(ofShield)),
  ];
}
