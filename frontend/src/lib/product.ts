/** Names that no language translates. */
export const productName = 'Drawbridge';

export const engines = {
  postgres: { name: 'PostgreSQL', port: 5432 },
  mysql: { name: 'MySQL / MariaDB', port: 3306 },
  mssql: { name: 'SQL Server', port: 1433 },
  sqlite: { name: 'SQLite', port: 0 },
};

export const engineOf = (engine: string) => engines[engine as keyof typeof engines] ?? { name: engine, port: 0 };
